# shellcheck shell=bash
eval "$(samebits completion bash)"
