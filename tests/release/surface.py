"""Describes what the importable copy of the project offers its users, in a form that JSON can hold."""

import dataclasses
import inspect
from importlib import import_module

import tifffile
import typer.main

EMPTY = inspect.Parameter.empty


def resolve(path):
    """The object that "module:name.attribute" names."""
    module, _, names = path.partition(":")
    found = import_module(module)
    for name in names.split("."):
        found = getattr(found, name)
    return found


def arguments(function):
    """Each argument's name, how it may be passed, and its default."""
    listed = inspect.signature(function).parameters.values()
    return [[each.name, each.kind.name, None if each.default is EMPTY else repr(each.default)] for each in listed]


def members(owner):
    """The methods, properties and fields that a class gets from this project, and not from a library."""
    ours = [each for each in owner.__mro__ if each.__module__.startswith("decompext")]
    names = {name for each in ours for name in vars(each)} | set(getattr(owner, "_fields", ()))
    names |= {each.name for each in dataclasses.fields(owner)} if dataclasses.is_dataclass(owner) else set()
    return sorted(name for name in names if not name.startswith(("_", "set_")))


def commands(app):
    """Each command's positional arguments and flags, with whether each is required."""

    def inputs(command):
        return {
            flag if each.param_type_name == "option" else f"argument {place}": each.required
            for place, each in enumerate(command.params)
            for flag in each.opts
        }

    group = typer.main.get_command(app)
    return {"": inputs(group)} | {name: inputs(command) for name, command in group.commands.items()}


def as_given(model, arrays, folder):
    """The images as a user would give them to this model. Only a file can hold a stack of planes."""
    if model.plane is None:
        return list(arrays)
    paths = [folder / f"{number}.tif" for number in range(len(arrays))]
    for path, stack in zip(paths, arrays, strict=True):
        tifffile.imwrite(path, stack, photometric="minisblack")
    return paths
