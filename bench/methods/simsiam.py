"""SimSiam (Chen and He 2021)."""

from lightly.loss import NegativeCosineSimilarity
from lightly.models.modules import SimSiamPredictionHead, SimSiamProjectionHead
from torch import Tensor

from bench.methods.context import MethodContext
from bench.methods.descriptions.single_image import SimSiam
from bench.methods.two_views import TwoViewObjective
from bench.training.health import feature_spread
from bench.training.objective import Rate


class SimSiamObjective(TwoViewObjective):
    logged = ("loss", "spread")

    def __init__(self, method: SimSiam, context: MethodContext) -> None:
        super().__init__(context)
        channels = self.network.encoder_channels
        self.projector = SimSiamProjectionHead(channels, channels, method.width)
        self.predictor = SimSiamPredictionHead(method.width, method.bottleneck, method.width)

    def rate_of(self, name: str, parameter: Tensor) -> Rate:
        return Rate(constant=name.startswith("predictor."))

    def forward(self) -> dict[str, Tensor]:
        _, views = self.draw_views()
        projections = [self.through(self.projector, self.embed(view.images)) for view in views]
        predictions = [self.through(self.predictor, projection) for projection in projections]
        return {"loss": simsiam_loss(predictions, projections), "spread": feature_spread(projections[0])}


def simsiam_loss(predictions: list[Tensor], projections: list[Tensor]) -> Tensor:
    """Each view predicts the other's projection, through which no gradient flows."""
    distance = NegativeCosineSimilarity()
    loss: Tensor = distance(predictions[0], projections[1].detach()) + distance(predictions[1], projections[0].detach())
    return loss / 2
