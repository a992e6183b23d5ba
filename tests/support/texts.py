"""The same text, as different editors and shells save it."""

SAVED_AS = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16BE": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "blank lines at the end": lambda text: (text + "\n \t\n\n").encode(),
}
PEM_SAVED_AS = {
    **SAVED_AS,
    "text around": lambda text: f"My key, café:\n\n{text}\nThe end.\n".encode(),
    "indented": lambda text: ("  " + text.replace("\n", " \n\t")).encode(),
    "double spaced": lambda text: text.replace("\n", "\n\n").encode(),
}
