"""The imports inside reproduce/ form no circle, among its files or among its folders."""

from graphlib import TopologicalSorter

from import_graph import imported_by, modules_of

from reproduce import ROOT

PACKAGE = ROOT / "reproduce"
MODULES = modules_of(PACKAGE)


def test_no_files_import_each_other_in_a_circle():
    TopologicalSorter({module: set(imported_by(module, MODULES)) for module in MODULES}).prepare()  # raises CycleError


def test_no_folders_import_each_other_in_a_circle():
    folders = TopologicalSorter()
    for module in MODULES:
        folders.add(module[0], *{other[0] for other in imported_by(module, MODULES)} - {module[0]})
    folders.prepare()


def test_the_harness_is_not_crowded():
    assert sum(module[0] == "harness" for module in MODULES) <= 16
