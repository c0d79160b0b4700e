"""Background subtraction and data association for color and grayscale cameras."""
