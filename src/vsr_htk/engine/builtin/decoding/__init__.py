"""Viterbi decoding: from a word network, through a state graph, to time-aligned labels."""
