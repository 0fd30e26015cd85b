"""Neural language models: NNLM, HLBL and RNNLM."""
