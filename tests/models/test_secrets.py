"""Recognising keys by their form."""

import pytest

from roomread.models.secrets import harmless_error, without_keys


@pytest.mark.parametrize(
    "key", ["sk-proj-" + "a1" * 12, "AIza" + "b2" * 17, "hf_" + "c3" * 17, "hf_oauth_" + "d4" * 17]
)
def test_errors_and_submissions_hide_the_same_keys(key):
    assert harmless_error(f"密钥{key} is bad") == without_keys(f"密钥{key} is bad") == "密钥[key] is bad"


@pytest.mark.parametrize("text", ["sk-ab12****cd34", "Bearer 0123456789"])
def test_only_an_error_loses_what_may_be_part_of_a_key(text):
    assert harmless_error(text).endswith("[key]")
    assert without_keys(text) == text


def test_a_long_name_in_the_hubs_library_is_no_key():
    assert harmless_error("hf_hub_download_to_cache_dir failed") == "hf_hub_download_to_cache_dir failed"
