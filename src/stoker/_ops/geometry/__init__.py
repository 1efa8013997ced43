"""Windows, flips, resizing and warps, and the matrices and random choices behind them."""
