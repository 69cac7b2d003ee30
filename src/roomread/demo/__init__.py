"""A first run that needs no key and no dataset."""

MODEL = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
JUDGE = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
REAL_BENCHMARK = f"roomread run mimeqa --model {MODEL} --judge {JUDGE} --frames 8 --out runs/mimeqa"
