import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

MODELS = Path(__file__).resolve().parents[2] / "shared" / "models"


def need(available, reason):
    """Skip on a user's machine, and fail in CI, where everything must run."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def models():
    need(MODELS.is_dir(), "the public sample models are not in ../shared/models")
    return MODELS


@pytest.fixture(scope="session")
def x_tools():
    need(shutil.which("Xvfb") and shutil.which("xdotool"), "Xvfb and xdotool are not installed")


@pytest.fixture(scope="session")
def ctx():
    from frustumcull.render.context import headless_context

    context = headless_context()
    yield context
    context.release()
