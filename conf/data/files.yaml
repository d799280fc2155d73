# Your own UTF-8 text: a file or a folder, with data.column for CSV and JSON Lines.
_target_: semcomm.Files
