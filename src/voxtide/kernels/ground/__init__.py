"""The loops that find the road in a grid."""
