"""Random language models of a few thousand weights, in folders, for `prior.name`."""

import torch

SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
ARCHITECTURES = {
    "llama": {"num_key_value_heads": 2, "intermediate_size": 72, "max_position_embeddings": 96},
    "gpt2": {"n_positions": 48},
    "bloom": {},
    "mamba": {"state_size": 4},
}


def tiny_model(folder, text, kind="llama"):
    """Llama's tokenizer works on bytes. The others lower the case, and lack most bytes."""
    import tokenizers
    import transformers

    made = tokenizers.ByteLevelBPETokenizer()
    if kind != "llama":
        made = tokenizers.SentencePieceBPETokenizer()
        made.normalizer = tokenizers.normalizers.Lowercase()
    made.train_from_iterator(
        text, 340, 1, special_tokens=["<unk>", "<s>", "</s>"], show_progress=False
    )
    marks = {"bos_token": "<s>", "eos_token": "</s>"}
    transformers.PreTrainedTokenizerFast(tokenizer_object=made._tokenizer, **marks).save_pretrained(
        folder
    )
    keys = SIZES | ARCHITECTURES[kind] | {"bos_token_id": 1, "eos_token_id": 2}
    config = transformers.AutoConfig.for_model(kind, vocab_size=350, initializer_range=0.2, **keys)
    torch.manual_seed(0)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return str(folder)
