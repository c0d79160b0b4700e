# The features of one frame: from the features node to the classifier node.

Moment moment
PersonFeatures[] people
