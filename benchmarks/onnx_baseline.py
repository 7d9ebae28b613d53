"""sentence-transformers on its own ONNX back end. That needs older libraries than ours, so it is a process.

Each line in is a JSON request, and each line out is the wall and CPU time that it took.
"""

import json
import os
import sys
import tempfile
import warnings
from contextlib import redirect_stdout

import onnxruntime
from sentence_transformers import SentenceTransformer, export_dynamic_quantized_onnx_model

from benchmarks.timing import singly, timed


def main(folder: str) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", 0))
    # As ours do. Otherwise its idle threads would take the cores from the next contestant.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    settings = {"session_options": options, "provider": "CPUExecutionProvider"}
    with tempfile.TemporaryDirectory() as scratch, redirect_stdout(sys.stderr):
        plain = SentenceTransformer(folder, backend="onnx", device="cpu", model_kwargs=dict(settings))
        plain.save(scratch)
        export_dynamic_quantized_onnx_model(plain, "avx512_vnni", scratch, file_suffix="int8")
        named = {**settings, "file_name": "onnx/model_int8.onnx"}
        models = {
            "": plain,
            "int8": SentenceTransformer(scratch, backend="onnx", device="cpu", model_kwargs=named),
        }
    for line in sys.stdin:
        variant, one_by_one, texts = json.loads(line)
        encode = models[variant].encode
        print(json.dumps(timed(singly(encode) if one_by_one else encode, texts)), flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # Tracing the export warns of each constant.
    main(sys.argv[1])
