#!/bin/sh
# Train every stage of the pretrained network, on the set that prepare.py wrote. It needs a GPU.
#
#     tools/pretraining/train_all.sh DATASET_DIRECTORY OUTPUT_DIRECTORY
#
# Each stage resumes from its checkpoint. The result is OUTPUT_DIRECTORY/pretrained.npz.
set -eu
tools=$(dirname "$0") dataset=$1 output=$2
mkdir -p "$output"

train_stage() {
    name=$1
    shift
    python "$tools/train.py" "$dataset" "$output/$name.npz" --dtype-policy mixed_bfloat16 "$@"
    python "$tools/evaluate.py" "$dataset" "$output/$name.npz"
}

if [ ! -e "$output/realigned" ]; then
    train_stage aligner --batch-size 16 --mixup 0
    python "$tools/realign.py" "$dataset" "$output/aligner.npz"
    touch "$output/realigned"
fi
train_stage teacher0 --architecture teacher --omit-corpus grid --rate 1
train_stage teacher1 --architecture teacher --steps 18000 --learning-rate 0.003 --dropout 0.2 \
    --mixup 0.8
train_stage teacher2 --architecture teacher --steps 12000 --learning-rate 0.003 --dropout 0.2 \
    --mixup 0.8 --weight-decay 0.5 --pose 1.3 --masks 1.2 --camera 0.5 --splice 0.1 --seed 5
train_stage supervised --steps 18000 --dropout 0.15 --seed 2
train_stage student --initial-weights "$output/supervised.npz" \
    --teachers "$output/teacher1.npz" "$output/teacher0.npz" \
    --steps 12000 --learning-rate 0.003 --dropout 0.05 --mixup 1 --seed 4
train_stage pretrained --initial-weights "$output/student.npz" \
    --teachers "$output/teacher1.npz" "$output/teacher2.npz" \
    --steps 16000 --dropout 0 --mixup 1 --splice 0.1 --word-weight 0.2 --weight-decay 0.03 --seed 7
