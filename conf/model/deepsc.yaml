# A Transformer semantic coder and a dense channel coder, at the reference's size.
_target_: semcomm.text.models.DeepSC
