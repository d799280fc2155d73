# A recurrent joint source-channel coder.
_target_: semcomm.BiLstmJscc
