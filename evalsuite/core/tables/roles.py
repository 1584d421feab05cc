"""The usual names of the columns that outputs, ratings and features files have in common.

Each list is in order of preference, and is compared as `columns.fold` does.
"""

SYSTEM = (
    *("system", "system_name", "model", "model_name", "system_id", "model_id", "sys"),
    *("generator", "method", "engine", "llm"),
)
PROMPT_ID = (
    *("prompt_id", "question_id", "source_id", "input_id", "doc_id", "document_id", "seg_id"),
    *("segment_id", "example_id", "instance_id", "passage_id", "article_id", "context_id"),
)
PROMPT_TEXT = (
    *("prompt", "prompt_text", "input", "source", "src", "source_text", "question"),
    *("instruction", "context", "premise", "query"),
)
OUTPUT_TEXT = (
    *("text", "output", "output_text", "generated_text", "generation", "response", "completion"),
    *("story", "summary", "translation", "hypothesis", "prediction", "candidate", "answer"),
)
