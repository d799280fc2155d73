# Huffman + Reed-Solomon at its best modulation and code for symbols_per_word.
_target_: semcomm.BestHuffmanRs
