"""What a user can change about the bi-stage model."""

from typing import Literal

from pydantic import Field

from phenoray.models.interface import ModelSettings


class BistageSettings(ModelSettings):
    loci: int = Field(default=2000, ge=16, le=100_000)
    genes: int = Field(default=32, ge=4, le=1024)
    proteins: int = Field(default=24, ge=4, le=1024)
    pretraining_steps: int = Field(default=50, ge=0)
    steps: int = Field(default=120, ge=1, description="At most, before early stopping.")
    finishing_steps: int = Field(default=50, ge=1, description="On all records, slowing to a halt.")
    learning_rate: float = Field(default=0.16, gt=0)
    stopping_share: float = Field(default=0.1, ge=0, le=0.5, description="Of records, held out.")
    trait_weights: Literal["precision", "equal"] = "precision"
    shrinkage: float = Field(default=1.0, gt=0, description="Multiplies the priors' pull.")
