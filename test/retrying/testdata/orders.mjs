// This follows a client's script. It answers each line of input with a line of output, in any order.
import {createInterface} from 'node:readline';

createInterface({input: process.stdin})
  .on('line', async line => {
    const order = JSON.parse(line);
    console.log(JSON.stringify({ref: order.ref, ...await pay(order)}));
  })
  .on('close', () => process.exit());
