"""AutoAugment, RandAugment and TrivialAugment on nodes."""
