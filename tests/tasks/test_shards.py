import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from matesweep.tasks import shards

TABLE = pa.table({"image": ["a", "b"], "score": [0.25, -1.0]})


@pytest.fixture
def shard(tmp_path):
    shards.write(str(tmp_path / "shard.parquet"), TABLE)
    return tmp_path / "shard.parquet"


def test_a_shard_is_plain_parquet(shard):
    assert shards.read(str(shard)).equals(TABLE)
    assert pq.read_table(shard).equals(TABLE)


def test_a_flip_in_any_byte_and_a_cut_at_any_length_are_caught(shard):
    whole = shard.read_bytes()
    for place in range(len(whole)):
        flipped = bytearray(whole)
        flipped[place] ^= 1 << place % 8
        for damaged in flipped, whole[:place]:
            shard.write_bytes(damaged)
            assert not shards.is_whole(str(shard))


def test_a_shard_under_another_name_or_none_is_refused(shard):
    for other in shutil.copy(shard, shard.with_name("copy.parquet")), shard.with_name("missing.parquet"):
        with pytest.raises(shards.DamagedShardError, match=other.name):
            shards.read(str(other))
