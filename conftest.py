"""The names that every docstring's example may use, and the mark of tests that need a browser."""

import pytest

import lineal


@pytest.fixture(autouse=True)
def _example_names(request, doctest_namespace):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
        janka = lineal.dataset("janka")
        doctest_namespace.update(
            lineal=lineal, janka=janka, fit=lineal.lm("hardness ~ dens", janka)
        )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"browser", "tab"} & set(getattr(item, "fixturenames", ())):
            item.add_marker("browser")
