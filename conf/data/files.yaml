# Your own UTF-8 text: a file, or a folder of .txt and .md files.
_target_: semcomm.text.corpus.Files
