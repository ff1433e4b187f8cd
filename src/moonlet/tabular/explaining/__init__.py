"""Why a fitted model predicts what it does: Shapley values, and gradients."""
