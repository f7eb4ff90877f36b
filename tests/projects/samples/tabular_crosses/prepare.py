import os
import random

random.seed(0)
os.makedirs("data", exist_ok=True)
for name, count in (("train", 64), ("test", 20)):
    with open(f"data/{name}.csv", "w") as out:
        out.write("age,income,region,plan,left\n")
        for _ in range(count):
            region = random.choice(["north", "south", '"east, coast"', ""])
            plan = random.choice(["free", "basic", "full"])
            out.write(f"{random.randint(18, 80)},{random.uniform(1, 9):.2f},{region},{plan},{random.randint(0, 1)}\n")
