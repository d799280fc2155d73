# Character Huffman coding, Reed-Solomon (n, k) and Gray QAM.
_target_: semcomm.HuffmanRs
