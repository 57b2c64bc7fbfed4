"""Public homes for the inner classes that occur in pickles, so that their files can move.

A pickled `Estimate` holds the first two, and an `AdvisedCovariance` the rest, to go on from.
They have no interface for users.
"""

from gaussadvice._estimators.block import Block as Block
from gaussadvice._estimators.block import Sums as Sums
from gaussadvice._estimators.folds import Dealer as Dealer
from gaussadvice._estimators.intake import Intake as Intake
from gaussadvice._estimators.ties import Ties as Ties
from gaussadvice._model.validation import HeldOut as HeldOut
from gaussadvice._model.validation import Validation as Validation
