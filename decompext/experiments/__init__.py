"""Many methods on many splits: Gram matrices built once, each image's scores, and intervals for the differences."""
