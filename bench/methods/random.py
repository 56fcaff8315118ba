"""No pretraining: fine-tuning starts from the run's own random initialisation."""

from bench.methods.context import MethodContext
from bench.methods.descriptions.transfer import Random
from bench.models.weights import Weights
from bench.store.record import Provenance


def no_weights(method: Random, context: MethodContext) -> Weights:
    return Weights(provenance=Provenance(origin="random initialisation"))
