import argparse
import json

from trainer import Trainer

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--config", type=open, required=True)
    Trainer(**json.load(parser.parse_args().config)).train()
