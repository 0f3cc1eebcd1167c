"""An Optuna study that several workers can share, and in which each configuration is finished once."""

import random
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import count
from typing import Any

import optuna
import sqlalchemy
from optuna.distributions import CategoricalDistribution
from optuna.trial import FrozenTrial, TrialState

from cctom_dspy.errors import CCToMError, InputError
from cctom_dspy.files import digest
from cctom_dspy.models.secrets import redact
from cctom_dspy.optimize.space import Pick, Space

HEARTBEAT, GRACE = 2, 12
FINISHED = (TrialState.COMPLETE, TrialState.PRUNED)
_LIVE = (*FINISHED, TrialState.RUNNING)
_TPE_TRIES = 8


class _Planned(optuna.samplers.RandomSampler):
    """Hands a trial the values that were planned for it. A stock sampler cannot be told to try again."""

    def __init__(self) -> None:
        super().__init__()
        self.values: dict[str, Any] = {}

    def sample_independent(self, study: Any, trial: Any, param_name: str, param_distribution: Any) -> Any:
        return self.values[param_name]


def open_study(url: str, name: str) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.filterwarnings("ignore", category=optuna.exceptions.ExperimentalWarning)
    for attempt in count():
        try:
            storage = optuna.storages.RDBStorage(
                url.replace("postgresql://", "postgresql+psycopg://", 1),
                heartbeat_interval=HEARTBEAT,
                grace_period=GRACE,
            )
            pruner = optuna.pruners.WilcoxonPruner(p_threshold=0.1)
            return optuna.create_study(
                storage=storage,
                study_name=name,
                direction="maximize",
                sampler=_Planned(),
                pruner=pruner,
                load_if_exists=True,
            )
        except ImportError:
            raise InputError(
                "This storage needs a driver. For PostgreSQL, install the extra: cctom-dspy[postgres]."
            ) from None
        except (sqlalchemy.exc.ArgumentError, ValueError):
            raise InputError(f"{redact(url)!r} is not a database URL such as postgresql://user@host/name.") from None
        except (sqlalchemy.exc.SQLAlchemyError, optuna.exceptions.StorageInternalError, RuntimeError) as error:
            # Workers that start together race to create the tables.
            if attempt == 3:
                raise CCToMError(
                    f"Cannot open the study at {redact(url)}: {redact(str(error).splitlines()[0])}"
                ) from None
            time.sleep(random.uniform(0.2, 1.0))
    raise AssertionError


class Worker:
    def __init__(self, study: optuna.Study, space: Space, seed: int) -> None:
        self._study, self._space, self._seed = study, space, seed
        self.ran: set[int] = set()

    def work(self, total: int, measure: Callable[[optuna.Trial, dict[str, Any]], float]) -> None:
        """Until the study has ``total`` finished trials or the space is used up. It waits for other workers' trials."""

        def objective(trial: optuna.Trial) -> float:
            configuration = self._claim(trial, total)
            self.ran.add(trial.number)
            return measure(trial, configuration)

        while True:
            self._fail_stale()
            live = self._trials(_LIVE)
            if len(live) < total and self._unseen({trial.user_attrs.get("key") for trial in live}, random.Random(0)):
                # A trial that others took for dead is theirs now.
                with suppress(optuna.exceptions.UpdateFinishedTrialError):
                    self._study.optimize(objective, n_trials=1, catch=(_SurplusError,))
            elif any(trial.state is TrialState.RUNNING for trial in live):
                time.sleep(1)
            else:
                return

    def _trials(self, states: Sequence[TrialState]) -> list[FrozenTrial]:
        # The storage, not the study: inside a trial the study answers from a snapshot.
        return self._study._storage.get_all_trials(self._study._study_id, deepcopy=False, states=states)

    def _fail_stale(self) -> None:
        optuna.storages.fail_stale_trials(self._study)
        for trial in self._trials([TrialState.RUNNING]):
            # Killed before its first heartbeat, so Optuna would never call it stale.
            if (
                "key" not in trial.user_attrs
                and (datetime.now() - (trial.datetime_start or datetime.now())).total_seconds() > 60
            ):
                with suppress(optuna.exceptions.UpdateFinishedTrialError, ValueError):
                    self._study.tell(trial.number, state=TrialState.FAIL)

    def _claim(self, trial: optuna.Trial, total: int) -> dict[str, Any]:
        while True:
            others = [each for each in self._trials(_LIVE) if each.number != trial.number]
            values = self._plan(trial, {each.user_attrs.get("key") for each in others})
            if values is None or sum(each.number < trial.number for each in others) >= total:
                raise _SurplusError
            trial.set_user_attr("key", digest(values))
            if sum(each.user_attrs.get("key") == digest(values) for each in self._trials(_LIVE)) == 1:
                break
            # Another worker claimed the same at the same moment.
            trial.set_user_attr("key", None)
            time.sleep(random.uniform(0, 0.3))
        trial.set_user_attr("values", values)
        assert isinstance(self._study.sampler, _Planned)
        self._study.sampler.values = values
        return self._space.choose(trial.suggest_categorical)

    def _walk(self, pick: Pick) -> dict[str, Any]:
        values: dict[str, Any] = {}
        self._space.choose(lambda name, choices: values.setdefault(name, pick(name, choices)))
        return values

    def _plan(self, trial: optuna.Trial, taken: set[Any]) -> dict[str, Any] | None:
        """First a trial that was cut short, then each method as published, then TPE's ideas, then anything new."""
        retries = [each.user_attrs["values"] for each in self._trials([TrialState.FAIL]) if "values" in each.user_attrs]
        published = [
            self._walk(lambda name, choices, method=method: method if name == "method" else choices[0])  # type: ignore[misc]
            for method in self._space.lists["methods"]
        ]
        if found := next((values for values in (*retries, *published) if digest(values) not in taken), None):
            return found
        tpe = optuna.samplers.TPESampler(seed=(self._seed + trial.number) % 2**32, n_startup_trials=len(published))
        frozen = self._study._storage.get_trial(trial._trial_id)
        for _ in range(_TPE_TRIES):
            values = self._walk(
                lambda name, choices: tpe.sample_independent(
                    self._study, frozen, name, CategoricalDistribution(choices)
                )
            )
            if digest(values) not in taken:
                return values
        return self._unseen(taken, random.Random(f"{self._seed}/{trial.number}"))

    def _unseen(self, taken: set[Any], rng: random.Random) -> dict[str, Any] | None:
        """A depth-first walk in random order, which ends after at most one leaf more than are taken."""
        stack: list[dict[str, Any]] = [{}]
        while stack:
            fixed = stack.pop()

            def pick(name: str, choices: Sequence[Any], fixed: dict[str, Any] = fixed) -> Any:
                if name not in fixed:
                    first, *rest = rng.sample(list(choices), len(choices))
                    stack.extend(fixed | {name: value} for value in rest)
                    fixed[name] = first
                return fixed[name]

            if digest(values := self._walk(pick)) not in taken:
                return values
        return None


class _SurplusError(Exception):
    """Other workers took the last trials in the meantime."""
