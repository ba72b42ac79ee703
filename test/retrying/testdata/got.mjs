import got from 'got';

async function pay({port, token, kind, ref, amount}) {
  try {
    const response = await got.post(`http://127.0.0.1:${port}/relay/got-${kind}/payments`, {
      headers: {Authorization: `Bearer ${token}`, 'X-Payment-Ref': ref},
      json: {amount, description: ref},
      responseType: 'json',
      retry: {limit: 2, methods: ['POST']},
    });
    return {paid: response.body.id ?? 'something', status: response.statusCode};
  } catch (error) {
    return {status: error.response?.statusCode, code: error.response?.body?.code, error: error.message};
  }
}
