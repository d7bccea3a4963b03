// A built-in network. It mirrors NumpyActor in agent/numpy_actor.py, and the tests hold the two together.
import { bytesOf } from "content.js";
import { clamp, range } from "numbers.js";

const floatsOf = base64 => new Float32Array(bytesOf(base64).buffer);
const layerOf = ([weights, biases]) => ({ weights: floatsOf(weights), biases: floatsOf(biases) });
const sigmoid = value => 1 / (1 + Math.exp(-value));

function linear({ weights, biases }, inputs) {
  const outputs = new Float32Array(biases.length), width = inputs.length;
  for (let output = 0; output < outputs.length; output++) {
    let sum = biases[output];
    for (let input = 0; input < width; input++) sum += weights[output * width + input] * inputs[input];
    outputs[output] = sum;
  }
  return outputs;
}

const rectified = (layer, inputs) => linear(layer, inputs).map(value => Math.max(value, 0));

// Applies a convolution of width and stride 2. The values go in and come out channel by channel.
function convolved(layer, values) {
  const channels = layer.weights.length / layer.biases.length / 2, positions = values.length / channels / 2;
  const outputs = new Float32Array(layer.biases.length * positions), pairs = new Float32Array(2 * channels);
  for (const position of range(0, positions)) {
    for (let channel = 0; channel < channels; channel++) {
      const first = 2 * (channel * positions + position);
      pairs[2 * channel] = values[first];
      pairs[2 * channel + 1] = values[first + 1];
    }
    rectified(layer, pairs).forEach((value, channel) => outputs[channel * positions + position] = value);
  }
  return outputs;
}

export class Policy {
  constructor({ scale, offset, clip, earlier, convolutions, dense, lstm, head, deadZone }) {
    this.scale = floatsOf(scale);
    this.offset = floatsOf(offset);
    this.clip = clip;
    this.convolutions = convolutions.map(layerOf);
    this.dense = dense.map(layerOf);
    this.lstm = lstm.map(layerOf);
    this.head = layerOf(head);
    this.deadZone = deadZone;
    this.frames = new Float32Array(earlier + this.scale.length);  // the oldest comes first
    this.reset();
  }

  // Forgets the history, as an episode starts.
  reset() {
    const lstmSize = this.lstm.length ? this.lstm[0].biases.length / 4 : 0;
    this.frames.fill(0);
    this.output = new Float32Array(lstmSize);
    this.cell = new Float32Array(lstmSize);
  }

  // Returns the motors' actions for one raw observation.
  act(observation) {
    const { frames, clip, deadZone } = this;
    const frame = this.scale.map((scale, index) => clamp(observation[index] * scale + this.offset[index], -clip, clip));
    frames.copyWithin(0, frame.length).set(frame, frames.length - frame.length);

    let values = frames;
    for (const layer of this.convolutions) values = convolved(layer, values);
    for (const layer of this.dense) values = rectified(layer, values);
    if (this.lstm.length) values = this.stepLstm(values);
    const means = linear(this.head, values).map(Math.tanh);
    return means.map(mean => (mean - clamp(mean, -deadZone, deadZone)) / (1 - deadZone));
  }

  stepLstm(features) {
    const size = this.cell.length;
    const fromInput = linear(this.lstm[0], features), fromOutput = linear(this.lstm[1], this.output);
    const gates = fromInput.map((value, index) => value + fromOutput[index]);
    const [input, forget, candidate, output] = range(0, 4).map(gate => gates.subarray(gate * size));
    this.cell = this.cell.map((old, at) => sigmoid(forget[at]) * old + sigmoid(input[at]) * Math.tanh(candidate[at]));
    this.output = this.cell.map((cell, at) => sigmoid(output[at]) * Math.tanh(cell));
    return this.output;
  }
}
