"""What a paper does with runs: ablations, comparisons, checks of a judge, and fine-tuning."""
