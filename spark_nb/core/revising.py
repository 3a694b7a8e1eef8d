"""Which settings shaped the statistics, and which can change without the data."""

from dataclasses import replace

from spark_nb.core.knowledge import Knowledge, new_id
from spark_nb.core.spec import Spec, named
from spark_nb.errors import InputError


def _counted_as(spec: Spec) -> dict[str, object]:
    return {
        "text": sorted(spec.text),
        "categorical": sorted(spec.categorical),
        "gaussian": sorted(spec.gaussian),
        "poisson": sorted(spec.poisson),
        "features": "set" if spec.features else None,  # its name is free, as in MLlib
        "model_type": "gaussian" if spec.model_type == "gaussian" else "a counting type",
        "ngrams": spec.ngrams,
        "term_weight": "count or binary" if spec.term_weight in ("count", "binary") else spec.term_weight,
        "stop_words": sorted(set(spec.stop_words)),
        "token_pattern": spec.token_pattern,
    }


def difference(one: Spec, other: Spec) -> str | None:
    """The first setting that makes the two count different things, in words."""
    theirs = _counted_as(other)
    for name, value in _counted_as(one).items():
        if value != theirs[name]:
            return f"{named(name)} differs: {getattr(one, name)!r} against {getattr(other, name)!r}"
    return None


def check_revisable(old: Spec, new: Spec, complete: bool) -> None:
    if differs := difference(old, new):
        raise InputError(f"{differs}, and the statistics depend on it; train a new model to change it")
    pruning = [(spec.min_df, spec.vocab_size, spec.vocab_size and spec.term_weight) for spec in (old, new)]
    if pruning[0] != pruning[1] and not complete:
        raise lacks_statistics("pruned anew")


def revised(knowledge: Knowledge, spec: Spec) -> Knowledge:
    """The model that training on the same rows with `spec` would give."""
    check_revisable(knowledge.spec, spec, knowledge.complete)
    return replace(knowledge, spec=spec, model_id=new_id())


def lacks_statistics(done: str) -> InputError:
    return InputError(
        f"this model holds only its pruned statistics, as the rest were past {named('max_table_mb')}, so it "
        f"cannot be {done}; use the commands, which keep them all"
    )
