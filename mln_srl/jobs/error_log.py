"""The errors of a job, which continues past them."""

from mln_srl.formats.table import sanitize_for_terminal
from mln_srl.runtime.progress import print_message


class ErrorLog:
    """Prints each error as it occurs, and records which documents had one."""

    def __init__(self) -> None:
        self.error_count = 0
        self.failed_documents: set[str] = set()

    def report(self, message: str, document_name: str | None = None) -> None:
        """Print `message`. If it concerns the document `document_name`, that document's result is incomplete."""
        self.error_count += 1
        if document_name is not None:
            self.failed_documents.add(document_name)
        print_message(f"mlnsrl: {sanitize_for_terminal(message)}")
