from cedarscope.capture.bounded import Bounded


def filled(limit, count):
    table = Bounded(limit)
    for key in range(count):
        assert table.put(key, str(key)) == str(key)
    return table


def test_a_full_table_forgets_its_older_half():
    table = filled(4, 5)
    assert (table.items, table.overflowed) == ({2: "2", 3: "3", 4: "4"}, True)


def test_replacing_a_value_forgets_nothing():
    table = filled(4, 4)
    table.put(0, "new")
    assert (len(table.items), table.get(0), table.overflowed) == (4, "new", False)


def test_a_table_of_one_keeps_the_latest():
    assert filled(1, 3).items == {2: "2"}


def test_pop_takes_an_entry_out():
    table = filled(4, 1)
    assert (table.pop(0), table.pop(0), table.get(0)) == ("0", None, None)
