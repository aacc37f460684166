"""What training minimises: ERM, and the shift-robust algorithms as their differences from it.

Tensors run over members, which are networks trained side by side, and then over a batch's rows.
"""

from functools import cached_property

import torch
from torch import Tensor, nn

from ehrdrift.models.neural.layers import Linear

ADVERSARY_WIDTH, ADVERSARY_RATE = 32, 0.001


class Seen:
    """A batch after its forward pass. An unlabelled row has the label NaN."""

    def __init__(
        self,
        logits: Tensor,
        hidden: Tensor,
        labels: Tensor,
        weights: Tensor,
        environment: Tensor,
        environments: int,
    ) -> None:
        self.logits, self.hidden = logits, hidden
        self.labelled, self.labels = ~labels.isnan(), labels.nan_to_num()
        self.weights = weights * self.labelled
        self.environment, self.environments = environment, environments

    @cached_property
    def losses(self) -> Tensor:
        log_loss = nn.functional.binary_cross_entropy_with_logits
        return log_loss(self.logits, self.labels, self.weights, reduction="none")

    @cached_property
    def belongs(self) -> Tensor:
        """Members by environments by rows."""
        return nn.functional.one_hot(self.environment, self.environments).mT.to(self.logits)

    @cached_property
    def sizes(self) -> Tensor:
        return self.belongs.sum(2)

    @cached_property
    def averaging(self) -> Tensor:
        """Times values by row, it gives their mean in each environment: 0 in an absent one."""
        return self.belongs / self.sizes.clamp(min=1)[..., None]

    def means(self, values: Tensor) -> Tensor:
        return (self.averaging * values[:, None]).sum(2)


class ERM:
    """Empirical risk minimisation: the mean log loss, whatever period a row is from."""

    def __init__(self, strength: float = 0.0) -> None:
        self.strength = strength

    def loss(self, batch: Seen) -> Tensor:
        """One for each member."""
        risk = batch.losses.sum(1) / batch.labelled.sum(1)
        return risk + self.strength * self.penalty(batch)

    def penalty(self, batch: Seen) -> Tensor | float:
        return 0.0


class GroupDRO(ERM):
    """Sagawa et al. (2020), Algorithm 1, with `strength` as its step size.

    The weights tilt each environment's share of the batch. That is the published loss where
    batches are balanced, and it is ERM at a step size of zero where they are not.
    """

    log_weights: Tensor | float = 0.0
    latest: Tensor | float = 0.0

    def loss(self, batch: Seen) -> Tensor:
        losses = batch.means(batch.losses)
        # A small environment is often absent, and would fall behind if that counted as no loss.
        self.latest = torch.where(batch.sizes > 0, losses.detach(), self.latest)
        self.log_weights = self.log_weights + self.strength * self.latest
        return ((self.log_weights + batch.sizes.log()).softmax(1) * losses).sum(1)


class IRM(ERM):
    """Arjovsky et al. (2019): each environment's squared gradient for a factor on the logits."""

    def penalty(self, batch: Seen) -> Tensor:
        slopes = batch.weights * (batch.logits.sigmoid() - batch.labels) * batch.logits
        return batch.means(slopes).square().sum(1)


class CORAL(ERM):
    """Sun and Saenko (2016): match the hidden layer's means and covariances."""

    def penalty(self, batch: Seen) -> Tensor:
        means = batch.averaging @ batch.hidden
        centred = batch.hidden - batch.belongs.mT @ means
        products = (batch.belongs[..., None] * centred[:, None]).mT @ centred[:, None]
        covariances = products.flatten(2) / (batch.sizes - 1).clamp(min=1)[..., None]
        inner = sum(moment @ moment.mT / moment.shape[2] for moment in (means, covariances))
        return _mean_squared_distance(torch.as_tensor(inner), batch.sizes > 1)


class MMD(ERM):
    """Gretton et al. (2012): match the distributions of log risk, under a Gaussian kernel."""

    def penalty(self, batch: Seen) -> Tensor:
        log_risks = nn.functional.logsigmoid(batch.logits)
        kernel = torch.exp(-(log_risks[:, :, None] - log_risks[:, None]).square())
        inner = batch.averaging @ kernel @ batch.averaging.mT
        return _mean_squared_distance(inner, batch.sizes > 0)


class Adversarial(ERM):
    """Ganin et al. (2016): defeat a network that tells the environment from the hidden layer."""

    adversary: "Adversary | None" = None

    def penalty(self, batch: Seen) -> Tensor:
        if self.adversary is None:
            members, _, width = batch.hidden.shape
            # Its own random numbers, so that dropout stays what it is in ERM.
            with torch.random.fork_rng([]):
                self.adversary = Adversary(members, width, batch.environments).to(batch.hidden)
            self.optimiser = torch.optim.Adam(self.adversary.parameters(), ADVERSARY_RATE)
        penalty = -self.adversary(batch.hidden, batch.environment)
        # The adversary's step comes after the network's in effect: the penalty has its old weights.
        self.optimiser.zero_grad()
        torch.autograd.backward(self.adversary(batch.hidden.detach(), batch.environment).sum())
        self.optimiser.step()
        return penalty


class Adversary(nn.Module):
    def __init__(self, members: int, width: int, environments: int) -> None:
        super().__init__()
        first = Linear(members, width, ADVERSARY_WIDTH)
        last = Linear(members, ADVERSARY_WIDTH, environments)
        for layer in (first, last):
            nn.utils.parametrize.register_parametrization(layer, "weight", _SpectralNorm())
        self.layers = nn.Sequential(first, nn.LeakyReLU(), last)

    def forward(self, hidden: Tensor, environment: Tensor) -> Tensor:
        """Each member's cross-entropy."""
        guesses = self.layers(hidden).mT
        return nn.functional.cross_entropy(guesses, environment, reduction="none").mean(1)


class _SpectralNorm(nn.Module):
    """Miyato et al. (2018), for each member: torch's own would take all their weights as one."""

    def forward(self, weight: Tensor) -> Tensor:
        weight = weight.clone()  # the adversary's step changes the original before it is read again
        return weight / torch.linalg.eigvalsh(weight @ weight.mT)[:, -1, None, None].sqrt()


def _mean_squared_distance(inner: Tensor, present: Tensor) -> Tensor:
    """Over the pairs of environments that are present, from their inner products."""
    own = inner.diagonal(dim1=1, dim2=2)
    distances = own[:, :, None] + own[:, None] - 2 * inner
    count = present.sum(1)
    pairs = present[:, :, None] & present[:, None]
    return (distances * pairs).sum((1, 2)) / (count * (count - 1)).clamp(min=1)
