"""An architecture is data: a list of channels. These files name, describe, store and size one."""
