# For `--sdm conda`: the model jobs, those of quantized checkpoints too.
channels:
  - conda-forge
dependencies:
  - python=3.14
  - pip
  - pip:
      - accelerate==1.16.0
      - bitsandbytes==0.51.0
      - compressed-tensors==0.21.0
      - gptqmodel==7.7.0
      - h5py==3.16.0
      - huggingface-hub==2.9.0
      - jinja2==3.1.6
      - numpy==2.6.0
      - optimum==2.3.1
      - pandas==3.1.2
      - peft==0.22.0
      - protobuf==7.37.1
      - pydantic==2.14.4
      - pyyaml==6.0.5
      - regex==2027.1.3
      - safetensors==0.8.0
      - sentencepiece==0.2.3
      - stopwordsiso==0.7.1
      - tokenizers==0.23.3
      - torch==2.16.0
      - tqdm==4.70.2
      - transformers==5.27.1
      - webencodings==0.6.1
