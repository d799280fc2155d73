# Word Huffman coding, 5G LDPC and soft demapping.
_target_: semcomm.HuffmanLdpc
