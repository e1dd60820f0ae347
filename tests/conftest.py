import functools
import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

# Tiny models gain nothing from threads, and the test workers already fill the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # for jobs, whose threads Snakemake sets


def refuse_services(event, arguments):
    """A test that forgets its own server would call the default one."""
    if event == "socket.getaddrinfo" and str(arguments[0]).endswith(("openai.com", "edia.org")):
        pytest.fail(f"A test may not call {arguments[0]}.")


sys.addaudithook(refuse_services)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("ANSWERLENS_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"No test may be skipped: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def tiny_folder(tmp_path_factory):
    """From a family's name to a checkpoint with random weights."""
    import tiny

    return functools.cache(
        lambda family: tiny.save_random_model(tmp_path_factory.mktemp(family), family)
    )


@pytest.fixture(scope="session")
def tiny_model(tiny_folder):
    """From a family's name to the same checkpoint, loaded by the engine."""
    from answerlens.engine.loading import load_model
    from answerlens.hub.models import fetch_model

    return functools.cache(
        lambda family: load_model(fetch_model(str(tiny_folder(family))), device="cpu")
    )


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("ANSWERLENS_DATA"):
        pytest.skip("set ANSWERLENS_DATA to a folder with muserc/, counterfact/ and wikitext-2/")
    return Path(os.environ["ANSWERLENS_DATA"])


@pytest.fixture(scope="session")
def real_models():
    if not os.environ.get("ANSWERLENS_REAL_MODELS"):
        pytest.skip("set ANSWERLENS_REAL_MODELS=1 to download and run small real models")


@pytest.fixture(scope="session")
def taught_folder(tmp_path_factory):
    """A tiny Llama that gets `project.some_facts` right for some templates and wrong for others."""
    import golden_run
    import project

    return shutil.copytree(golden_run.MODEL, tmp_path_factory.mktemp("taught") / project.MARKUP)


@pytest.fixture(scope="session")
def finished(tmp_path_factory, taught_folder):
    """Both studies, run to the report. Tests that change it take `copied`."""
    import project

    run = project.Project(
        tmp_path_factory.mktemp("run") / "Моя работа", project.both_studies(taught_folder)
    )
    run.output = run.run()
    return run


@pytest.fixture
def copied(finished, tmp_path):
    return finished.copy(tmp_path / "copy")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker makes the finished run, and starts on it first."""
    for item in items:
        if "finished" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("finished"))
    items.sort(key=lambda item: "finished" not in item.fixturenames)


@pytest.fixture(scope="session")
def taught_model(taught_folder):
    from answerlens.engine.loading import load_model
    from answerlens.hub.models import fetch_model

    return load_model(fetch_model(str(taught_folder)), device="cpu")
