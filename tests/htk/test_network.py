import contextlib
import re
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.engine_task import run_htk_program
from vsr_htk.htk.network import (
    Arc,
    Network,
    format_network,
    parse_network,
    read_network,
    write_network,
)
from vsr_htk.htk.network_grammar import MAX_BYTES, parse_grammar, read_grammar
from vsr_htk.htk.strings import make_symbol
from vsr_htk.utils.errors import InputError

SHORT_SENTENCES = ["".join(words) for length in range(5) for words in product("abc", repeat=length)]
LOOP_NETWORK = Network(
    (None, "don't", "café 3", None), (Arc(0, 1, -0.5), Arc(1, 2), Arc(2, 1), Arc(2, 3))
)


def build_compound_grammars(inner):
    """Return a strategy for (grammar text, regular expression of the same language) pairs."""
    unary_templates = [("[ %s ]", "(%s)?"), ("{ %s }", "(%s)*"), ("< %s >", "(%s)+")]
    binary_templates = [("%s %s", "%s%s"), ("( %s | %s )", "(%s|%s)")]
    return st.one_of(
        st.builds(lambda f, a: (f[0] % a[0], f[1] % a[1]), st.sampled_from(unary_templates), inner),
        st.builds(
            lambda f, a, b: (f[0] % (a[0], b[0]), f[1] % (a[1], b[1])),
            *(st.sampled_from(binary_templates), inner, inner),
        ),
    )


grammars = st.recursive(
    st.sampled_from([(x, x) for x in "abc"]), build_compound_grammars, max_leaves=8
)


def accepts_sentence(network, words):
    def compute_epsilon_closure(nodes):
        while new_nodes := {b for a, b, _ in arcs if a in nodes and not network.words[b]} - nodes:
            nodes = nodes | new_nodes
        return nodes

    start_node, end_node = network.find_terminal_nodes()
    arcs = [Arc(-1, start_node), *network.arcs]
    nodes = compute_epsilon_closure({-1})
    for word in words:
        nodes = compute_epsilon_closure(
            {b for a, b, _ in arcs if a in nodes and network.words[b] == word}
        )
    return end_node in nodes


@given(grammars)
def test_network_accepts_grammar_language_and_has_no_null_cycle(case):
    text, pattern = case
    grammar = parse_grammar(f"$v = {text}; ($v)", "grammar")
    network = grammar.network()
    assert [s for s in SHORT_SENTENCES if accepts_sentence(network, s)] == [
        s for s in SHORT_SENTENCES if re.fullmatch(pattern, s)
    ]
    assert parse_grammar(grammar.format(), "again").network() == network
    arcs = {(a, b) for a, b, _ in network.arcs if not network.words[a] and not network.words[b]}
    while arcs:
        arcs_with_predecessor = {(a, b) for a, b in arcs if a in {end for _, end in arcs}}
        assert arcs_with_predecessor != arcs
        arcs = arcs_with_predecessor


def test_hparse_compiles_renamed_grammar_to_same_language(htk_bin, tmp_path):
    grammar = parse_grammar("$é = don't | 3;\n( < <1>> [$é {1}] ($é | 1) )", "g")
    names = {"don't": "a", "3": "b", "1": "c"}
    (tmp_path / "grammar").write_text(grammar.format(names.get))
    run_htk_program(htk_bin, ["HParse", "grammar", "network"], tmp_path)
    htk_network, builtin_network = (
        read_network(tmp_path / "network"),
        read_grammar(tmp_path / "grammar").network(),
    )
    assert (
        [s for s in SHORT_SENTENCES if accepts_sentence(htk_network, s)]
        == [s for s in SHORT_SENTENCES if accepts_sentence(builtin_network, s)]
        != []
    )


def test_word_line_numbers_with_bom_and_crlf(tmp_path):
    text = "/* a\r\nnote */ $unused = z;\r\n\r\n$w = don't | café%x |\r\n a\\|b;\r\n( $w 3 )"
    (tmp_path / "grammar").write_bytes(text.encode("utf-8-sig"))
    grammar = read_grammar(tmp_path / "grammar")
    assert grammar.words == {"don't": 4, "café": 4, "a|b": 5, "3": 6}
    assert set(parse_grammar(grammar.format(make_symbol), "g").words) == set(
        map(make_symbol, grammar.words)
    )
    assert set(parse_grammar(grammar.format(), "g").words) == set(grammar.words)


EXPONENTIAL_GRAMMAR = (
    "$a0 = x x;" + "".join(f"$a{n + 1} = $a{n} $a{n};" for n in range(60)) + "($a60)"
)
DEEPLY_NESTED_GRAMMAR = (
    "$a0 = x;" + "".join(f"$a{n + 1} = $a{n};" for n in range(2000)) + "($a2000)"
)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "line 1: expected a definition"),
        ("bin | lay", "the sentence in"),
        ("$a = x\n$b = y;\n($a)", "line 2.*end with ';'"),
        ("$a = x;\n($b)", r"line 2: \$b is used before"),
        ("$a = $a x; ($a)", r"\$a is used before"),
        ("$a = x; $a = y; ($a)", "defined twice"),
        ("(a [b\n)", r"line 2: expected '\]' to close the '\[' of line 1"),
        ("(a | | b)", r"expected a word but found '\|'"),
        ("(a) b", "nothing after"),
        ("(a /* b)", "never closed"),
        ("(<<a>>)", "<< >> is not supported"),
        pytest.param("(" * 5000, "nest more than 100", id="brackets"),
        pytest.param(DEEPLY_NESTED_GRAMMAR, "nest more than 100", id="variables"),
        pytest.param(EXPONENTIAL_GRAMMAR, "limit of 200,000", id="expansion"),
        pytest.param(" " * (MAX_BYTES + 1), "limit of 4,000,000 bytes", id="bytes"),
    ],
)
def test_invalid_grammar_is_rejected_with_file_and_line_number(tmp_path, text, cause):
    (tmp_path / "my.gram").write_text(text)
    with pytest.raises(InputError, match=f"my.gram.*{cause}"):
        read_grammar(tmp_path / "my.gram")


@given(st.text("ab $=;|()[]{}<>/*\\%\n", max_size=12))
def test_arbitrary_grammar_text_is_parsed_or_rejected(text):
    word = "a" + "".join(text.split())
    escaped_word = "".join(f"\\{character}" for character in word)
    assert parse_grammar(f"$a = b; ($a {escaped_word})", "grammar").words == {"b": 1, word: 1}
    with contextlib.suppress(InputError):
        assert parse_grammar(f"$a = b; ({text})", "grammar").network().find_terminal_nodes()


def test_a_lattice_with_words_on_arcs_and_another_log_base_is_read_as_a_network():
    text = (
        "base=10 lmscale=12.0\nN=3 L=3\nI=0 t=0.0\nI=1 t=0.1\nI=2 t=0.2\n"
        "J=0 S=0 E=1 l=-2.0\nJ=1\tS=1 E=2 W=no v=1 a=-70.5 l=-1\nJ=2 S=1 E=2 W=yes\n"
    )
    network = parse_network(text, "lattice")
    assert network.words == (None, None, None, "no", "yes")
    assert [arc[:2] for arc in network.arcs] == [(0, 1), (1, 3), (1, 4), (3, 2), (4, 2)]
    assert [arc.score for arc in network.arcs] == pytest.approx([-4.60517, -2.302585, 0, 0, 0])


def test_a_loop_of_null_nodes_is_rejected():
    with pytest.raises(InputError, match="is on a loop with no word"):
        parse_network(format_network(Network((None,) * 4, LOOP_NETWORK.arcs)), "network")


def test_network_file_round_trip(tmp_path):
    write_network(tmp_path / "network", LOOP_NETWORK)
    assert read_network(tmp_path / "network") == LOOP_NETWORK


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("L=4", "L=5", "N= and L="),
        ("E=3", "E=7", "must be 0 to 3"),
        ("E=3", "E=1", "one start and one end"),
        ("l=-0.5", "l=x", "line 7: is not a valid SLF line"),
        ("J=1", "J=1 W=word", "both on an arc and on its end node"),
        ("I=1", "I=1 L=inner", "line 4: the field L="),
        ("E=3", "E=9999999999", "line 10: is not a valid SLF line"),
        ("VERSION=1.0", "base=1", "base=1 must exceed 1"),
    ],
)
def test_invalid_network_is_rejected(tmp_path, old, new, cause):
    (tmp_path / "network").write_text(format_network(LOOP_NETWORK).replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_network(tmp_path / "network")
