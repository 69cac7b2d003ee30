"""Opening a built dataset without roomread."""

import datasets


def plain_load(folder, tmp_path, config=None):
    return datasets.load_dataset(str(folder), config, cache_dir=str(tmp_path / "cache"))
