"""The program that `guard` starts. It answers requests until its standard input closes."""

import os
import pickle
import sys
import traceback
from importlib import import_module
from pathlib import Path
from types import ModuleType


def main() -> None:
    # Libraries print, so the answers get a channel of their own.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    # The real `loaders` package would import numba, which takes longer than most files.
    loaders = sys.modules["frustumcull.loaders"] = ModuleType("frustumcull.loaders")
    loaders.__path__ = [str(Path(__file__).parents[1])]
    from frustumcull.errors import InputError
    from frustumcull.loaders.native.budget import ChildBudget

    def send(kind: str, content: object) -> None:
        pickle.dump((kind, content), answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()

    while True:
        adapter, arguments = pickle.load(sys.stdin.buffer)
        try:
            convert = import_module(f"frustumcull.loaders.native.{adapter}").convert
            with ChildBudget(lambda *counts: send("progress", counts)) as budget:
                answer = convert(budget, *arguments)
        except ImportError as error:
            send("refusal", f"its library cannot be loaded: {' '.join(str(error).split())}")
        except InputError as error:
            send("refusal", str(error))
        except OSError as error:
            send("refusal", error.strerror or str(error))
        except Exception:
            send("fault", traceback.format_exc())
        else:
            send("answer", answer)
            del answer


if __name__ == "__main__":
    main()
