# The people found in one frame: from the segmentation node to the features node.

Moment moment
Person[] people
