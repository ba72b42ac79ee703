import Stripe from 'stripe';

// Each kind of target is mounted at the path of one of Stripe's resources.
const resources = {patient: 'paymentIntents', plain: 'charges', refusing: 'payouts', reversing: 'transfers'};

async function pay({port, token, kind, ref, amount, once}) {
  const stripe = new Stripe(token, {host: '127.0.0.1', port, protocol: 'http', maxNetworkRetries: 2, telemetry: false});
  try {
    // Without a key, it makes one up for this call and its retries.
    const paid = await stripe[resources[kind]].create({amount, currency: 'chf', description: ref}, once ? {} : {idempotencyKey: ref});
    return {paid: paid.id ?? 'something', status: paid.lastResponse.statusCode};
  } catch (error) {
    return {status: error.statusCode, code: error.code, error: error.message};
  }
}
