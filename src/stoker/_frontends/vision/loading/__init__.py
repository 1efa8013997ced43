"""The DataLoader. It makes batches on the engine's threads if it can, and otherwise in torch's worker processes."""
