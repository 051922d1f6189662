"""Local descriptors on a dense grid."""
