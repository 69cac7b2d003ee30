"""The cache that is bounded by bytes."""

from roomread.media.lru import LRUCache


def test_a_value_over_the_limit_is_kept_until_the_next():
    cache = LRUCache(10)
    cache.put("small", b"a")
    cache.put("large", bytes(11))
    assert (cache.get("small"), cache.get("large")) == (None, bytes(11))
    cache.put("next", b"b")
    assert (cache.get("large"), cache.get("next")) == (None, b"b")


def test_a_value_that_is_put_again_is_counted_once():
    cache = LRUCache(10)
    for key in ("a", "b", "b"):
        cache.put(key, bytes(5))
    assert cache.get("a") == bytes(5)


def test_a_limit_of_zero_caches_nothing():
    cache = LRUCache(0)
    assert cache.put("empty", b"") == b""
    assert cache.get("empty") is None
